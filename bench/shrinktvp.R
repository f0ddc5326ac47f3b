# Rscript shrinktvp.R FOLDER SWEEPS STOCHASTIC: fit FOLDER/data.csv, write the draws and print the CPU seconds.
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(file.path(arguments[1], "data.csv"), header = FALSE)
clock <- system.time(
  fit <- shrinkTVP::shrinkTVP(V1 ~ . - 1, data, niter = as.integer(arguments[2]),
                              sv = as.logical(arguments[3]), display_progress = FALSE)
)
# Each path starts one period before the data.
writeBin(unlist(lapply(fit$beta, function(path) as.vector(path[, -1])), use.names = FALSE),
         file.path(arguments[1], "beta.bin"))
cat(clock[["user.self"]] + clock[["sys.self"]])
