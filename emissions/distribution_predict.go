package emissions

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// rowParameters returns a pair's p for row j, in *buffer. A missing regressor is taken at its centre.
func (d *univariateDensity) rowParameters(buffer *[]float64, pair int, rows Block, j int) ([]float64, error) {
	shared, coefficients := d.split(d.thetas[pair])
	p := sized(buffer, len(shared))
	copy(p, shared)
	attributes := p[len(d.Parameters):]
	d.readRow(attributes, rows, j)
	for a, source := range d.sources {
		if source >= 0 && math.IsNaN(attributes[a]) {
			name := d.Attributes[a].Name
			return nil, &AttributeError{name, fmt.Sprintf("needs a value of %s in each row to be drawn or forecast", d.setup.Texts[name])}
		}
	}
	if d.location >= 0 {
		p[d.location] = d.regress(p, coefficients, func(r int) float64 {
			if x := rows.At(len(d.setup.Columns)+r, j); !math.IsNaN(x) {
				return x
			}
			return d.setup.Regressors[r].Center
		})
	}
	return p, nil
}

// regress returns the regressed parameter for the given regressors.
func (u *univariate) regress(p, coefficients []float64, regressor func(r int) float64) float64 {
	s := u.Parameters[u.location]
	link := s.link(p[u.location])
	if !finiteNumber(link) {
		return p[u.location]
	}
	for r, coefficient := range coefficients {
		link += float64(s.Mean) * coefficient * regressor(r)
	}
	return s.unlink(min(max(link, -s.linkLimit()), s.linkLimit()))
}

// Sample implements Density.
func (d *univariateDensity) Sample(rows Block, states []int, seed uint64) error {
	if d.Distribution.Sample == nil {
		return ErrUnsupported
	}
	random := rand.New(rand.NewPCG(seed, 0))
	lower, upper := d.Support.limits()
	var buffer []float64
	for j, state := range states[:rows.Cols] {
		for column := range d.setup.Columns {
			p, err := d.rowParameters(&buffer, state*len(d.setup.Columns)+column, rows, j)
			if err != nil {
				return err
			}
			x := d.Distribution.Sample(random, p)
			if math.IsNaN(x) {
				return d.fault("sample", x, "", p)
			}
			rows.Set(column, j, min(max(x, lower), upper)) // a draw may round to an excluded end
		}
	}
	return nil
}

// Moments implements Density.
func (d *univariateDensity) Moments(means, variances Matrix, rows Block) error {
	if d.Distribution.Moments == nil {
		return ErrUnsupported
	}
	var buffer []float64
	for pair := range d.thetas {
		var mean, variance float64
		for j := range rows.Cols {
			if j == 0 || d.varying {
				p, err := d.rowParameters(&buffer, pair, rows, j)
				if err != nil {
					return err
				}
				if mean, variance = d.Distribution.Moments(p); math.IsNaN(mean) || math.IsNaN(variance) {
					return d.fault("mean or variance", math.NaN(), "", p)
				}
			}
			means.Set(pair, j, mean)
			variances.Set(pair, j, variance)
		}
	}
	return nil
}

// CDF implements Density. A missing cell stays missing.
func (d *univariateDensity) CDF(dst Matrix, rows Block) error {
	if d.Distribution.CDF == nil {
		return ErrUnsupported
	}
	var buffer []float64
	for pair := range d.thetas {
		for j, x := range rows.Row(pair % len(d.setup.Columns)) {
			chance := x
			if !math.IsNaN(x) {
				p, err := d.rowParameters(&buffer, pair, rows, j)
				if err != nil {
					return err
				}
				if chance = d.chanceUpTo(x, p); math.IsNaN(chance) {
					return d.fault("CDF", chance, fmt.Sprintf("x = %v, ", x), p)
				}
			}
			dst.Set(pair, j, chance)
		}
	}
	return nil
}

// chanceUpTo extends the author's CDF beyond the support.
func (u *univariate) chanceUpTo(x float64, p []float64) float64 {
	switch lower, upper := u.Support.limits(); {
	case x < lower:
		return 0
	case x > upper:
		return 1
	case u.Support == Counts:
		x = math.Floor(x)
	}
	return min(max(u.CDF(x, p), 0), 1)
}
