# Writes trial.csv, an invented study, and reference.json, R's answers for it. Base R only.
set.seed(1)
n <- 120
d <- data.frame(year = sample(2001:2020, n, TRUE), dose = round(rexp(n) + 0.1, 2), site = sample(c("a", "b", "c"), n, TRUE))
d$y <- rbinom(n, 1, plogis(0.1 * (d$year - 2010) + log(d$dose) * (d$site != "a") - 0.3))
write.csv(d, "trial.csv", row.names = FALSE)

control <- glm.control(epsilon = 1e-14, maxit = 100)
x <- model.matrix(~ year + site * dose, d)
fit <- function(keep, offset = NULL) glm.fit(x[, keep, drop = FALSE], d$y, family = binomial(), offset = offset, control = control)
whole <- summary(glm(d$y ~ x - 1, binomial, control = control))
limit <- function(j, side) {
  excess <- function(b) suppressWarnings(fit(-j, b * x[, j]))$deviance - whole$deviance - qchisq(0.95, 1)
  uniroot(excess, sort(whole$coefficients[j, 1] + side * c(0, 3) * whole$coefficients[j, 2]), tol = 1e-12)$root
}
term <- attr(x, "assign")
test <- function(dropped, higher = -1) fit(!term %in% c(dropped, higher))$deviance - fit(term != higher)$deviance
numbers <- function(values) paste0("[", paste(format(values, digits = 12), collapse = ","), "]")
columns <- seq_len(ncol(x))
fields <- list(
  Losses = c(whole$deviance, fit(1)$deviance) / 2, Values = whole$coefficients[, 1], StandardErrors = whole$coefficients[, 2],
  PValues = whole$coefficients[, 4], Lowers = sapply(columns, limit, -1), Uppers = sapply(columns, limit, 1),
  Statistics = c(test(1), test(2, 4), test(3, 4), test(4))
)
writeLines(c("{", paste0('"', names(fields), '": ', sapply(fields, numbers), collapse = ",\n"), "}"), "reference.json")
