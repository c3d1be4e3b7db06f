# Choose features, forecast and audit with regretd. Run it from the project's root.

url <- Sys.getenv("REGRETD_URL", "http://127.0.0.1:8080")
token <- Sys.getenv("REGRETD_TOKEN")

# Sends a JSON request, and stops with the service's explanation if it is refused.
post <- function(route, body) {
  response <- httr::POST(
    paste0(url, route),
    # By default toJSON keeps only four decimal places.
    body = jsonlite::toJSON(body, digits = NA),
    httr::content_type_json(),
    if (nzchar(token)) httr::add_headers(Authorization = paste("Bearer", token))
  )
  reply <- jsonlite::fromJSON(httr::content(response, "text", encoding = "UTF-8"))
  if (httr::http_error(response)) stop(route, ": ", reply$detail, call. = FALSE)
  reply
}

visits <- read.csv("examples/visits.csv")
table <- list(features = visits[c("device", "minutes")], labels = visits$bought)

ranking <- post("/select", c(table, list(candidates = list("device", "minutes"))))$ranking
cat(sprintf("best terms: %s\n", paste(ranking$terms[[1]], collapse = " ")))

forecasts <- post("/predict", table)$forecasts
audit <- post("/audit", c(table, list(forecasts = forecasts)))
cat(sprintf("best loss in hindsight: %.2f\n", audit$best_loss))
cat(sprintf("regret of the forecasts: %.2f\n", audit$regret))
