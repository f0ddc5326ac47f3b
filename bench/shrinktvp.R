# Rscript shrinktvp.R FOLDER SWEEPS STOCHASTIC MODEL: fit FOLDER/data.csv, write the draws and print the CPU
# seconds. MODEL is double, triple or dynamic.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(file.path(arguments[1], "data.csv"), header = FALSE)
dynamic <- arguments[4] == "dynamic"
sampler <- if (dynamic) shrinkTVP::shrinkDTVP else shrinkTVP::shrinkTVP
clock <- system.time(
  fit <- sampler(V1 ~ . - 1, data, mod_type = if (dynamic) "double" else arguments[4],
                 niter = as.integer(arguments[2]), sv = as.logical(arguments[3]), display_progress = FALSE)
)
# A path may start one period before the data.
periods <- function(path) as.vector(path[, seq(ncol(path) - nrow(data) + 1, ncol(path))])
writeBin(unlist(lapply(fit$beta, periods), use.names = FALSE), file.path(arguments[1], "beta.bin"))
cat(clock[["user.self"]] + clock[["sys.self"]])
