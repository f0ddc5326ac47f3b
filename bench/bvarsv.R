# bvarsv's default run of a VAR(2) on a table from standard input. It prints the CPU seconds.
suppressMessages(library(bvarsv))
series <- as.matrix(read.csv(file("stdin")))
clock <- system.time(capture.output(invisible(bvar.sv.tvp(series, p = 2))))
cat(clock[["user.self"]] + clock[["sys.self"]])
