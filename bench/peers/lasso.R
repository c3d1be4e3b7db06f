# Compares POST /select with a cross-validated lasso of the main effects, on CSV files
# whose last column is the label. It needs glmnet, curl and a running regretd:
#
#   Rscript bench/peers/lasso.R http://127.0.0.1:8080 FILE...
#
# The loss is the mean held-out log loss over five folds, with no forecast counted as
# below 1e-4. The time is for the whole table: the lasso's with the table in memory, and
# regretd's from the upload to the reply, which also holds the winner's intervals and tests.
arguments <- commandArgs(trailingOnly = TRUE)
upload <- tempfile()
reply <- tempfile()

# Returns the seconds that /select took, and leaves its forecasts in the file `reply`.
ask <- function(study) {
  write.csv(study, upload, row.names = FALSE, na = "")
  as.numeric(system2("curl", stdout = TRUE, c(
    "-sf", "-o", reply, "-w", "%{time_total}", "-H", "Content-Type:text/csv", "-H", shQuote("Accept:text/csv;table=forecasts"),
    "--data-binary", paste0("@", upload), shQuote(paste0(arguments[1], "/select?label=label"))
  )))
}

lasso <- function(x, label) {
  set.seed(1)
  suppressWarnings(glmnet::cv.glmnet(x, label, family = if (nlevels(label) > 2) "multinomial" else "binomial"))
}

compare <- function(path) {
  study <- read.csv(path, stringsAsFactors = TRUE)
  names(study)[ncol(study)] <- "label"
  study$label <- factor(letters[as.integer(factor(study$label))])
  x <- model.matrix(label ~ ., study)[, -1]
  losses <- c(ours = 0, lasso = 0)
  for (held in split(seq_len(nrow(study)), seq_len(nrow(study)) %% 5)) {
    hidden <- study
    hidden$label[held] <- NA
    ask(hidden)
    ours <- read.csv(reply)
    ours <- as.matrix(ours[tail(seq_along(ours), nlevels(study$label))])
    theirs <- drop(predict(lasso(x[-held, ], study$label[-held]), x[held, ], s = "lambda.min", type = "response"))
    if (is.null(dim(theirs))) theirs <- cbind(1 - theirs, theirs)
    truth <- cbind(seq_along(held), as.integer(study$label[held]))
    losses <- losses - c(sum(log(pmax(ours[truth], 1e-4))), sum(log(pmax(theirs[truth], 1e-4)))) / nrow(study)
  }
  seconds <- c(min(replicate(2, ask(study))), min(replicate(2, system.time(lasso(x, study$label))[["elapsed"]])))
  cat(sprintf("%-20s loss %.4f against %.4f   %.3f s against %.3f s\n", basename(path), losses[1], losses[2], seconds[1], seconds[2]))
  c(losses[[1]] - losses[[2]], log(seconds[2] / seconds[1]))
}

means <- rowMeans(vapply(arguments[-1], compare, numeric(2)))
cat(sprintf("mean difference in loss %+.4f; %.1f times the lasso's speed, in geometric mean\n", means[1], exp(means[2])))
