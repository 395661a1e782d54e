"""The works that a methods paragraph can cite, keyed by the words that cite them."""

REFERENCES = {
    "Barndorff-Nielsen 1986": "Inference on full or partial parameters based on the standardized signed log "
    "likelihood ratio. Biometrika 73.",
    "Bellec and Zhang 2022": "De-biasing the lasso with degrees-of-freedom adjustment. Bernoulli 28.",
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate. J. R. Stat. Soc. B 57.",
    "Bühlmann 2013": "Statistical significance in high-dimensional linear models. Bernoulli 19.",
    "Chatterjee and Lahiri 2011": "Bootstrapping lasso estimators. J. Am. Stat. Assoc. 106.",
    "Chen and Chen 2008": "Extended Bayesian information criteria for model selection with large model "
    "spaces. Biometrika 95.",
    "Cox 1972": "Regression models and life-tables. J. R. Stat. Soc. B 34.",
    "Dezeure et al. 2017": "High-dimensional simultaneous inference with the bootstrap. TEST 26.",
    "Efron 1977": "The efficiency of Cox's likelihood function for censored data. J. Am. Stat. Assoc. 72.",
    "Fan and Li 2001": "Variable selection via nonconcave penalized likelihood and its oracle properties. J. "
    "Am. Stat. Assoc. 96.",
    "Fan and Lv 2008": "Sure independence screening for ultrahigh dimensional feature space. J. R. Stat. "
    "Soc. B 70.",
    "Firth 1993": "Bias reduction of maximum likelihood estimates. Biometrika 80.",
    "Friedman et al. 2008": "Sparse inverse covariance estimation with the graphical lasso. Biostatistics 9.",
    "Goeman et al. 2004": "A global test for groups of genes: testing association with a clinical outcome. "
    "Bioinformatics 20.",
    "Hoeting et al. 1996": "A method for simultaneous variable selection and outlier identification in "
    "linear regression. Comput. Stat. Data Anal. 22.",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. Scand. J. Stat. 6.",
    "Javanmard and Montanari 2014": "Confidence intervals and hypothesis testing for high-dimensional "
    "regression. J. Mach. Learn. Res. 15.",
    "Kang et al. 2010": "Variance component model to account for sample structure in genome-wide "
    "association studies. Nat. Genet. 42.",
    "Liang et al. 2015": "An equivalent measure of partial correlation coefficients for high dimensional "
    "Gaussian graphical models. J. Am. Stat. Assoc. 110.",
    "Liang, Xue and Jia 2020": "Markov neighborhood regression for high-dimensional inference. "
    "arXiv:2010.08864.",
    "Lin and Wei 1989": "The robust inference for the Cox proportional hazards model. J. Am. Stat. Assoc. "
    "84.",
    "Liu and Xie 2020": "Cauchy combination test: a powerful test with analytic p-value calculation under "
    "arbitrary dependency structures. J. Am. Stat. Assoc. 115.",
    "Liu, Xu and Li 2020": "A bootstrap lasso + partial ridge method to construct confidence intervals for "
    "parameters in high-dimensional sparse linear models. Stat. Sinica 30.",
    "Louis 1982": "Finding the observed information matrix when using the EM algorithm. J. R. Stat. Soc. B "
    "44.",
    "MacKinnon and White 1985": "Some heteroskedasticity-consistent covariance matrix estimators with "
    "improved finite sample properties. J. Econom. 29.",
    "Meinshausen and Bühlmann 2006": "High-dimensional graphs and variable selection with the lasso. Ann. "
    "Stat. 34.",
    "Meinshausen and Bühlmann 2010": "Stability selection. J. R. Stat. Soc. B 72.",
    "Meinshausen et al. 2009": "P-values for high-dimensional regression. J. Am. Stat. Assoc. 104.",
    "Rubin 1987": "Multiple Imputation for Nonresponse in Surveys. Wiley.",
    "Simes 1986": "An improved Bonferroni procedure for multiple tests of significance. Biometrika 73.",
    "Sun and Zhang 2012": "Scaled sparse linear regression. Biometrika 99.",
    "Tibshirani 1996": "Regression shrinkage and selection via the lasso. J. R. Stat. Soc. B 58.",
    "van de Geer et al. 2014": "On asymptotically optimal confidence regions and tests for high-dimensional "
    "models. Ann. Stat. 42.",
    "Wang et al. 2020": "A simple new approach to variable selection in regression, with application to "
    "genetic fine mapping. J. R. Stat. Soc. B 82.",
    "Westfall and Young 1993": "Resampling-Based Multiple Testing. Wiley.",
    "Zhang 2010": "Nearly unbiased variable selection under minimax concave penalty. Ann. Stat. 38.",
    "Zhang and Zhang 2014": "Confidence intervals for low dimensional parameters in high dimensional linear "
    "models. J. R. Stat. Soc. B 76.",
    "Zhou et al. 2013": "Polygenic modeling with Bayesian sparse linear mixed models. PLoS Genet. 9.",
    "Zou and Hastie 2005": "Regularization and variable selection via the elastic net. J. R. Stat. Soc. B "
    "67.",
}
