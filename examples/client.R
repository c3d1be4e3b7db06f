# Choose a model, fit it and predict with regretd. Run it from the project's root.

url <- Sys.getenv("REGRETD_URL", "http://127.0.0.1:8080")
token <- Sys.getenv("REGRETD_TOKEN")

# Sends a JSON request, and stops with the service's explanation if it is refused.
post <- function(route, body) {
  response <- httr::POST(
    paste0(url, route),
    # By default toJSON keeps only four decimal places.
    body = jsonlite::toJSON(body, digits = NA, na = "null"),
    httr::content_type_json(),
    if (nzchar(token)) httr::add_headers(Authorization = paste("Bearer", token))
  )
  reply <- jsonlite::fromJSON(httr::content(response, "text", encoding = "UTF-8"))
  if (httr::http_error(response)) stop(route, ": ", reply$detail, call. = FALSE)
  reply
}

# A row whose label is NA is forecast.
trial <- read.csv("examples/trial.csv", na.strings = "")
table <- list(features = trial[names(trial) != "cured"], labels = trial$cured)

ranking <- post("/select", table)$ranking
cat(sprintf("best terms: %s\n", paste(ranking$terms[[1]], collapse = " ")))

model <- cured ~ log(dose) + age + smoker + ward
fit <- post("/fit", c(table, list(formula = jsonlite::unbox(deparse1(model)), reference = "ward=west")))
weights <- subset(fit$weights[-1, ], is.na(reference))
cat(sprintf("odds ratio of %s: %.2f\n", weights$name, unlist(weights$odds_ratio)), sep = "")
cat(sprintf("chance of a cure: %.2f\n", fit$forecasts[, 2]), sep = "")
