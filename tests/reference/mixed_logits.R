# Prints one case's rows of mixed_logits.csv, in up to some minutes:
#   python tests/mixed_cases.py choice | Rscript tests/reference/mixed_logits.R
suppressMessages(library(lme4))
rows <- read.csv(file("stdin"))
joined <- function(start) paste(grep(start, names(rows), value = TRUE), collapse = " + ")
model <- as.formula(sprintf("y ~ %s + (1 + %s | person)", joined("^[rf]_"), joined("^r_")))
# At the default tolerances, the modes are too rough for the log-likelihood to be good to 1e-3.
control <- glmerControl(
  optimizer = "bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-7, maxfun = 1e5)
)
seconds <- system.time(fit <- glmer(model, rows, binomial, control = control))[["user.self"]]
table <- coef(summary(fit))
write.table(
  data.frame(rows$case[1], table[, 1:2], c(logLik(fit)), AIC(fit), BIC(fit), isSingular(fit)),
  sep = ",", row.names = FALSE, col.names = FALSE, quote = FALSE
)
message("lme4 ", packageVersion("lme4"), ", ", round(seconds, 1), " s")
