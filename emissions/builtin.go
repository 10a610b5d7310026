package emissions

// Builtin returns the families that need no plugin.
func Builtin() []Family {
	return []Family{
		Gaussian{}, GMM{}, Multinomial{},
		binomial, poisson, negativeBinomial, studentT, gammaFamily, betaFamily, lognormal, vonMises,
	}
}
