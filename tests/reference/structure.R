# Regenerates the structure_*.csv files: run `Rscript structure.R` in this folder.
suppressMessages({ library(covTest); library(pcalg) })
set.seed(1)
n <- 60; p <- 14
X <- matrix(rnorm(n * p), n)
for (j in 3:p) X[, j] <- X[, j] + 0.7 * X[, j - 1] - 0.5 * X[, j %/% 2]
colnames(X) <- paste0("x", 1:p)
X <- round(X, 3)
y <- round(X[, 2] - 0.7 * X[, 7] + 0.5 * X[, 12] + rnorm(n), 3)
write.csv(data.frame(y, X), "structure_data.csv", row.names = FALSE)

steps <- covTest(lars(X, y), X, y, sigma.est = 1)$results
steps <- steps[steps[, 1] > 0, ]  # a negative number marks a deletion
write.csv(data.frame(feature = paste0("x", steps[, 1]), statistic = steps[, 2])[1:8, ],
          "structure_covariance.csv", row.names = FALSE)

skeleton <- as(skeleton(list(C = cor(X), n = n), gaussCItest, alpha = 0.2, p = p)@graph, "matrix")
edges <- which(skeleton > 0 & upper.tri(skeleton), arr.ind = TRUE)
write.csv(data.frame(a = paste0("x", edges[, 1]), b = paste0("x", edges[, 2])),
          "structure_skeleton.csv", row.names = FALSE)
