# Makes mixed_models.csv:  python tests/mixed_cases.py | Rscript tests/reference/mixed_models.R
suppressMessages(library(lme4))
cases <- read.csv(file("stdin"))
linear <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))
logistic <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-9))
rows <- NULL
for (slopes in c(TRUE, FALSE)) {
  random <- if (slopes) "(1 + ease + time | person)" else "(1 | person)"
  terms <- paste("~ ease + time +", random)
  fits <- list(
    linear = lmer(as.formula(paste("rt", terms)), cases, control = linear),
    logistic = glmer(as.formula(paste("chosen", terms)), cases, binomial, control = logistic)
  )
  for (kind in names(fits)) {
    table <- coef(summary(fits[[kind]]))
    rows <- rbind(rows, data.frame(
      kind, random_slopes = slopes, term = rownames(table), estimate = table[, 1], se = table[, 2]
    ))
  }
}
write.csv(rows, "tests/reference/mixed_models.csv", row.names = FALSE, quote = FALSE)
message("lme4 ", packageVersion("lme4"))
