# Rscript dsp.R FOLDER SWEEPS: fit FOLDER/data.csv, write the draws and print the CPU seconds.
arguments <- commandArgs(trailingOnly = TRUE)
data <- as.matrix(read.csv(file.path(arguments[1], "data.csv"), header = FALSE))
half <- as.integer(arguments[2]) / 2
clock <- system.time(capture.output(
  fit <- dsp::btf_reg(data[, 1], data[, -1], nsave = half, nburn = half, nskip = 0,
                      mcmc_params = list("beta"), computeDIC = FALSE, verbose = FALSE)
))
writeBin(as.vector(fit$beta), file.path(arguments[1], "beta.bin"))
cat(clock[["user.self"]] + clock[["sys.self"]])
