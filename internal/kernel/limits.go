package kernel

const (
	// Floor is added to every state's forward probability; see Absorb.
	Floor = 1e-200
	// Tiny keeps products clear of the slow subnormal range.
	Tiny = 1e-280
	// ExpCutoff is the argument below which Exp gives exactly zero; e^-576 is about 1e-250.
	ExpCutoff = -576
	// Lowest stands in for the maximum of a column that holds only -Inf.
	Lowest = -1e300
)
