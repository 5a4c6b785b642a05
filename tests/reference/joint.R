# Writes joint.json, the Cox, ordinal and multinomial answers that the tests expect.
# Run from this folder: Rscript joint.R   (needs survival, MASS, nnet, carData, glmnet and jsonlite)
library(survival)
library(MASS)
library(nnet)

rows_of <- function(case) {
  parts <- strsplit(case$data, "/")[[1]]
  table <- getExportedValue(parts[1], parts[2])
  # The tests read text, whose levels are in the alphabet's order.
  for (name in names(Filter(is.factor, table))) {
    labels <- as.character(table[[name]])
    table[[name]] <- factor(labels, unique(labels[order(tolower(labels), method = "radix")]))
  }
  table$w <- if (is.null(case$weights)) 1 else eval(str2lang(case$weights), table)
  droplevels(na.omit(table[c(all.vars(as.formula(case$formula)), "w")]))
}

# stepAIC refits by evaluating the call again, so it must hold all that it needs.
fit_of <- function(family, formula) {
  eval(switch(family,
    cox = bquote(coxph(.(formula), rows, w, robust = FALSE, eps = 1e-12, toler.chol = 1e-14)),
    ordinal = bquote(polr(.(formula), rows, w, Hess = TRUE, control = list(reltol = 1e-16, maxit = 5000))),
    multinomial = bquote(multinom(.(formula), rows, w, Hess = TRUE, trace = FALSE, reltol = 1e-16, maxit = 5000))
  ), globalenv())
}

search <- function(data, formula, family, direction, ...) {
  case <- list(data = data, formula = formula, family = family, direction = direction, ...)
  rows <<- rows_of(case)
  full <- as.formula(formula, globalenv())
  fixed <- grep("^strata", as.character(attr(terms(full), "variables")), value = TRUE)
  empty <- reformulate(c("1", fixed), full[[2]], env = globalenv())
  fit <- fit_of(family, if (direction == "backward") full else empty)
  fit <- stepAIC(fit, list(lower = empty, upper = full), direction = direction, trace = 0)
  estimates <- if (family == "ordinal") c(coef(fit), fit$zeta) else c(t(coef(fit)))
  first <- head(rows, 5)
  answer <- list(
    steps = I(as.character(fit$anova$Step[-1])),
    log_likelihood = c(logLik(fit)), aic = AIC(fit),
    estimates = unname(estimates), std_errors = unname(sqrt(diag(vcov(fit))))
  )
  if (family == "cox") {
    curves <- survfit(fit, first)
    answer$predictions <- c(summary(curves, times = case$time, extend = TRUE)$surv)
    answer$bic <- BIC(fit)
    tests <- cox.zph(fit, global = FALSE)$table
    if (all(tests[, "df"] == 1)) answer$proportional <- I(unname(tests[, "chisq"]))
  } else {
    answer$predictions <- unname(predict(fit, first, "probs"))
  }
  c(case, list(answer = answer))
}

lasso <- function(data, formula, family, penalty, alpha = 1) {
  case <- list(data = data, formula = formula, family = family, penalty = penalty, alpha = alpha)
  frame <- model.frame(as.formula(formula), rows_of(case))
  x <- model.matrix(terms(frame), frame)[, -1]
  fit <- glmnet::glmnet(x, model.response(frame), family, alpha = alpha, thresh = 1e-22,
    lambda = penalty * 1.2^(20:0), type.multinomial = "grouped", maxit = 1e8
  )
  slopes <- if (family == "cox") fit$beta[, 21] else sapply(fit$beta, function(each) each[, 21])
  if (family == "cox") {
    linear <- c(x %*% slopes)
    log_likelihood <- coxph(model.response(frame) ~ offset(linear))$loglik
    kept <- slopes != 0
  } else {
    log_likelihood <- -deviance(fit)[21] / 2
    kept <- slopes[, 1] != 0
  }
  c(case, list(answer = list(kept = I(colnames(x)[kept]), log_likelihood = log_likelihood)))
}

glmnet::glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-15, mxitnr = 1000)
housing <- 'ordered(Sat, levels = c("Low", "Medium", "High")) ~ (Infl + Type + Cont)^2'
poverty <- 'ordered(poverty, levels = c("Too Little", "About Right", "Too Much"))'
beps <- "age + economic.cond.national + economic.cond.household + Hague + Kennedy + Europe"
searches <- list(
  search("survival/cancer", "Surv(time, status) ~ age + sex + ph.ecog + ph.karno + pat.karno + wt.loss", "cox", "both", time = 300),
  search("survival/veteran", "Surv(time, status) ~ trt + karno + diagtime + age + prior + strata(celltype)", "cox", "backward", time = 100),
  search("survival/veteran", "Surv(time, status) ~ trt + karno * celltype + age", "cox", "backward", time = 30, weights = "0.5 + age %% 7 / 4"),
  search("survival/pbc", "Surv(time, status == 2) ~ age + sex + edema + log(bili) + albumin + protime + platelet", "cox", "forward", time = 2000),
  search("survival/heart", "Surv(start, stop, event) ~ year + surgery + transplant + offset(age / 100)", "cox", "backward", time = 100),
  search("survival/gbsg", "Surv(rfstime, status) ~ age + size + grade + nodes + pgr + er + strata(meno, hormon)", "cox", "backward", time = 1000, weights = "1 + age %% 3"),
  search("MASS/housing", housing, "ordinal", "backward", weights = "Freq"),
  search("carData/WVS", paste(poverty, "~ religion + degree + country + age + gender + country:gender"), "ordinal", "both"),
  search("carData/BEPS", paste("ordered(Blair) ~ gender + political.knowledge +", beps), "ordinal", "forward"),
  search("carData/BEPS", paste("vote ~ gender + Blair + political.knowledge +", beps), "multinomial", "both"),
  search("carData/Chile", "vote ~ region + sex + age + education + statusquo + log(income)", "multinomial", "backward"),
  search("MASS/housing", "Type ~ (Infl + Sat + Cont)^2", "multinomial", "backward", weights = "Freq")
)
# glmnet breaks ties as Breslow does, so these times are made to have none.
lassos <- list(
  lasso("survival/pbc", "Surv(time + age / 100, status == 2) ~ edema + log(bili) + albumin + protime + platelet + stage", "cox", 0.05),
  lasso("survival/gbsg", "Surv(rfstime + pid / 10000, status) ~ age + size + grade + nodes + pgr + er", "cox", 0.03, 0.5),
  lasso("carData/BEPS", paste("vote ~ Blair + political.knowledge +", beps), "multinomial", 0.05),
  lasso("datasets/iris", "Species ~ Sepal.Length + Sepal.Width + Petal.Length + Petal.Width", "multinomial", 0.1),
  lasso("MASS/fgl", "type ~ RI + Na + Mg + Al + Si + K + Ca + Ba + Fe", "multinomial", 0.08, 0.7)
)
lines <- function(cases) paste(sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = I(13)), collapse = ",\n")
writeLines(sprintf('{"searches": [\n%s\n], "lassos": [\n%s\n]}', lines(searches), lines(lassos)), "joint.json")
