package emissions

import (
	"math"
	"slices"
)

// Check implements Emission.
func (u *univariate) Check(rows Block) error {
	attributes := slices.Clone(u.attributes)
	for j := range rows.Cols {
		if err := u.checkAttributes(attributes, rows, j); err != nil {
			return err
		}
		known := u.readRow(attributes, rows, j)
		for column := range u.setup.Columns {
			switch x := rows.At(column, j); {
			case math.IsNaN(x):
			case !u.Support.containsAll(x):
				return &CellError{j, column, u.Support.reason(x)}
			case known && u.Refuse != nil:
				if reason := u.Refuse(x, attributes); reason != "" {
					return &CellError{j, column, reason}
				}
			}
		}
	}
	return nil
}

// checkAttributes validates the attributes that come from row j, one more at a time so that
// the wrong cell is known.
func (u *univariate) checkAttributes(attributes []float64, rows Block, j int) error {
	copy(attributes, u.attributes)
	for a, source := range u.sources {
		if source >= 0 && u.Validate != nil {
			attributes[a] = rows.At(source, j)
			if err := u.Validate(attributes); err != nil {
				return &CellError{j, source, "is wrong for " + err.Error()}
			}
		}
	}
	return nil
}

// readRow sets the attributes that name columns from row j, and reports whether they and the
// regressors are all present.
func (u *univariate) readRow(attributes []float64, rows Block, j int) bool {
	known := true
	for a, source := range u.sources {
		if source >= 0 {
			attributes[a] = rows.At(source, j)
			known = known && !math.IsNaN(attributes[a])
		}
	}
	for r := range u.setup.Regressors {
		known = known && !math.IsNaN(rows.At(len(u.setup.Columns)+r, j))
	}
	return known
}

// possible reports whether some parameters could produce x.
func (u *univariate) possible(x float64, attributes []float64) bool {
	return u.Support.containsAll(x) && (u.Refuse == nil || u.Refuse(x, attributes) == "")
}
