source(file.path(Sys.getenv("PEERS"), "population.R"))
library(rrBLUP)
time <- seconds(fit <- mixed.solve(y, K = A.mat(X - 1, min.MAF = 0.01)))
report(time, fit$Vu)
