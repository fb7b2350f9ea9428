suppressMessages(library(lme4))
plots <- read.csv(commandArgs(TRUE)[1], colClasses = c(y = "numeric"), stringsAsFactors = TRUE)
model <- y ~ year + (1 | id) + (1 | id:year) + (1 | year:block)
control <- lmerControl(calc.derivs = FALSE)
invisible(lmer(Reaction ~ Days + (1 | Subject), sleepstudy))  # so that loading is not timed
time <- system.time(fit <- lmer(model, plots, control = control))[["elapsed"]]
variances <- VarCorr(fit)
cat(time, variances$id, variances$`id:year`, variances$`year:block`, sigma(fit)^2, "\n")
