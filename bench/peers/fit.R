# Times POST /fit beside R's glm with confint, on an invented table of ten columns.
# It needs base R, curl and a running regretd:
#
#   Rscript bench/peers/fit.R http://127.0.0.1:8080 ROWS [PROFILED]
#
# R is timed with the table in memory, and regretd from the upload to the reply, which
# also holds a test for each term. confint takes minutes on a million rows, so PROFILED
# limits R, but not regretd, to that many of the 11 weights.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
profiled <- seq_len(if (length(arguments) > 2) as.integer(arguments[3]) else 11L)
repeats <- if (rows > 1e4) 1L else 21L

set.seed(1)
x <- matrix(round(rnorm(rows * 10), 2), rows)
study <- data.frame(x, y = rbinom(rows, 1, plogis(rowSums(x) / 3)))
upload <- tempfile()
reply <- tempfile()
write.csv(study, upload, row.names = FALSE)

ours <- median(replicate(max(repeats, 3L), as.numeric(system2("curl", stdout = TRUE, c(
  "-sf", "-o", reply, "-w", "%{time_total}", "-H", "Content-Type:text/csv", "-H", "Accept:text/csv",
  "--data-binary", paste0("@", upload), shQuote(paste0(arguments[1], "/fit?label=y"))
)))))
theirs <- median(replicate(repeats, system.time(gcFirst = FALSE, {
  limits <<- suppressMessages(confint(glm(y ~ ., binomial, study), profiled))
})[["elapsed"]]))

weights <- read.csv(reply, row.names = "name")[c("(intercept)", names(study))[profiled], ]
cat(sprintf(
  "%d rows: regretd %.3g s, R %.3g s with %d weights profiled, ratio %.1f; limits differ by %.1g standard errors\n",
  rows, ours, theirs, length(profiled), theirs / ours,
  max(abs(cbind(weights$lower, weights$upper) - limits) / weights$standard_error)
))
