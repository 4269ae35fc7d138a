# Times lme4 on the stay regression of the two-step task, at glmer's default settings.
# Usage: Rscript lme4_stay.R PAIRS.csv, with the columns subject, stay, reward and transition.
suppressMessages(library(lme4))
pairs <- read.csv(commandArgs(trailingOnly = TRUE)[1])
model <- stay ~ reward * transition + (1 + reward * transition | subject)
seconds <- Inf
for (attempt in 1:3) {
  seconds <- min(seconds, system.time(fit <- glmer(model, pairs, binomial))[["elapsed"]])
}
cat(sprintf(
  '{"name": "lme4 %s", "seconds": %.3f, "loglik": %.6f, "estimates": [%s]}\n',
  packageDescription("lme4")$Version, seconds, logLik(fit),
  paste(sprintf("%.6f", fixef(fit)), collapse = ", ")
))
