# Writes hdi_data.csv (simulated here) and hdi_output.csv (what hdi 0.1-10 returns for it).
# Run from this folder: Rscript hdi.R
library(hdi)
library(glmnet)
set.seed(1)
n <- 40
p <- 60
x <- matrix(rnorm(n * p), n) %*% chol(0.6^abs(outer(1:p, 1:p, "-")))
x <- round(sweep(x, 2, rep(c(1, 2, 5), length.out = p), "*"), 2)
colnames(x) <- paste0("g", 1:p)
y <- round(3 + 2 * x[, 1] - x[, 11] + 0.3 * x[, 21] + 1.5 * rnorm(n), 2)
write.csv(cbind(y, x), "hdi_data.csv", row.names = FALSE, quote = FALSE)

# Both programs get the same initial fit, noise level and nodewise penalty. hdi's columns have
# sample variance 1 and ours mean square 1, hence the factor on the penalty.
s <- scale(x)
lasso <- function(x, y, penalty) as.vector(glmnet(x, y, lambda = penalty, thresh = 1e-24, maxit = 1e7)$beta)
start <- lasso(s, y, 0.5)
sigma <- 1.6
z <- sapply(1:p, function(j) s[, j] - s[, -j] %*% lasso(s[, -j], s[, j], 0.15 * sqrt((n - 1) / n)))

plain <- suppressWarnings(lasso.proj(x, y, betainit = start, sigma = sigma, Z = z))
robust <- suppressWarnings(lasso.proj(x, y, betainit = start, sigma = sigma, Z = z, robust = TRUE))
tuned <- suppressWarnings(lasso.proj(x, y, betainit = start, sigma = sigma))
zhang <- suppressWarnings(lasso.proj(x, y, betainit = start, sigma = sigma, do.ZnZ = TRUE))
ridge <- suppressWarnings(ridge.proj(x, y, betainit = start, sigma = sigma))
output <- data.frame(
  initial = start / attr(s, "scaled:scale"),
  estimate = plain$bhat, std_error = plain$se, p_value = plain$pval, p_holm = plain$pval.corr,
  ci_low = confint(plain)[, 1], ci_high = confint(plain)[, 2],
  sandwich_std_error = robust$se, cv_std_error = tuned$se, zhang_std_error = zhang$se,
  ridge_estimate = ridge$bhat, ridge_std_error = ridge$se, ridge_p_value = ridge$pval,
  ridge_ci_low = confint(ridge)[, 1], ridge_ci_high = confint(ridge)[, 2]
)
write.csv(signif(output, 11), "hdi_output.csv", row.names = FALSE, quote = FALSE)
