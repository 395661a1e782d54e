# Writes designs_*.csv and strata_*.csv. Run it in this folder. Needs the package survival.
library(survival)
set.seed(1)
n <- 90
d <- data.frame(a = rnorm(n), b = rnorm(n), c = rnorm(n), site = rep(1:3, length.out = n))
d$entry <- pmax(round(2 * d$a + rexp(n)), 0)
d$time <- d$entry + ceiling(6 * rexp(n, exp(0.6 * d$a - 0.4 * d$b)))
d$cause <- sample(0:2, n, TRUE, c(0.2, 0.6, 0.2))
d$w <- runif(n, 0.3, 3) * (1 + (d$cause == 0))
fits <- list(
  entry = coxph(Surv(entry, time, cause == 1) ~ a + b + c, d),
  strata = coxph(Surv(entry, time, cause == 1) ~ a + b + c + strata(site), d),
  weights = coxph(Surv(time, cause == 1) ~ a + b + c, d, weights = w, robust = TRUE),
  all = coxph(Surv(entry, time, cause == 1) ~ a + b + c + strata(site), d, weights = w, cluster = 1:n)
)
rows <- lapply(names(fits), function(name) {
  data.frame(fit = name, estimate = coef(fits[[name]]), std_error = sqrt(diag(vcov(fits[[name]]))))
})
write.csv(d, "designs_data.csv", row.names = FALSE)
write.csv(do.call(rbind, rows), "designs_fits.csv", row.names = FALSE)

# Within strata: sets of 1:1, 1:3 and 2 or 3 in 5, and three cohorts.
s <- data.frame(a = rnorm(240), b = rnorm(240), c = rnorm(240))
sizes <- c(pairs = 2, fours = 4, fives = 5, cohorts = 80)
rows <- list()
for (name in names(sizes)) {
  set <- 0:239 %/% sizes[name]
  cases <- switch(name, fives = 2 + set %% 2, cohorts = 8 + 20 * set, 1)
  s[[name]] <- as.integer(ave(-0.8 * s$a + 0.4 * s$b + rlogis(240), set, FUN = rank) <= cases)
  fit <- clogit(s[[name]] ~ a + b + c + strata(set), s)
  rows[[name]] <- data.frame(fit = name, estimate = coef(fit), std_error = sqrt(diag(vcov(fit))))
}
write.csv(s, "strata_data.csv", row.names = FALSE)
write.csv(do.call(rbind, rows), "strata_fits.csv", row.names = FALSE)

tests <- lapply(names(fits), function(name) data.frame(fit = name, p = cox.zph(fits[[name]])$table[1:3, "p"]))
write.csv(do.call(rbind, tests), "designs_zph.csv", row.names = FALSE)
