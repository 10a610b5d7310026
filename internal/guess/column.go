package guess

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/internal/table"
)

// Column is one column, and what was guessed of it.
type Column struct {
	Name string
	// Role is Sequence, Time, LeftOut or the name of a family.
	Role, Reason string

	values   []float64 // by row; a symbol is its index
	sorted   []float64 // those that are present
	symbols  []string  // nil for numbers
	distinct int
	whole    bool // it holds only whole numbers
	dates    bool
}

func newColumn(source *table.Column) *Column {
	c := &Column{Name: source.Name, values: source.Values, symbols: source.Symbols, dates: table.LooksLikeTime(source.Symbols)}
	c.sorted = slices.DeleteFunc(slices.Clone(c.values), math.IsNaN)
	slices.Sort(c.sorted)
	c.whole = c.symbols == nil
	for i, value := range c.sorted {
		if c.whole = c.whole && value == math.Trunc(value); i == 0 || value != c.sorted[i-1] {
			c.distinct++
		}
	}
	return c
}

func (c *Column) decide(role, format string, args ...any) {
	c.Role, c.Reason = role, fmt.Sprintf(format, args...)
}

func (c *Column) complete() bool { return len(c.sorted) == len(c.values) }
func (c *Column) discrete() bool { return c.whole || c.symbols != nil }
func (c *Column) least() float64 { return c.sorted[0] }
func (c *Column) most() float64  { return c.sorted[len(c.sorted)-1] }

// consecutive reports whole numbers with none skipped.
func (c *Column) consecutive() bool { return c.whole && c.most()-c.least()+1 == float64(c.distinct) }

// runs counts the stretches of equal values.
func (c *Column) runs() (count int) {
	for row, value := range c.values {
		if row == 0 || value != c.values[row-1] {
			count++
		}
	}
	return count
}

// What names suggest. A name is matched as lower-case words with spaces between them.
var (
	identifiers = regexp.MustCompile(`(^| )(id|uuid|guid)$|^id |^(unnamed \d+|index|idx|key|row|rownames?|row (number|num|no)|no|nr)$`)
	subjects    = regexp.MustCompile(`(^| )id$|^id |^(sequence|seq|series|subject|subj|participant|patient|person|individual|animal|user|customer|` +
		`station|site|sensor|device|machine|unit|track|session|run|episode|recording|sentence|ticker|store|country|city|group)( name| number| no)?$`)
	times = regexp.MustCompile(`^(t|ts|time|timestamp|datetime|date|epoch|year|yr|quarter|month|week|day|hour|minute|seconds?|step|timestep|period|` +
		`frame|trial|tick|position|pos|wave|visit)( (s|ms|sec|min|h|stamp|step|index|number|no|utc|id))?$`)
	calendarParts = regexp.MustCompile(`^(year|yr|quarter|month|week|day|weekday|dow|doy|dayofweek|dayofyear|day of (the )?(week|month|year)|hour|minute|second)$`)
	counts        = regexp.MustCompile(`(^| )(counts?|cnt|cases|events|visits|deaths|calls|clicks|arrivals)($| )|^(n|num|number)($| )`)

	camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	notWords  = regexp.MustCompile(`[^\pL\pN]+`)
)

func named(pattern *regexp.Regexp, name string) bool {
	words := notWords.ReplaceAllString(camelCase.ReplaceAllString(name, "$1 $2"), " ")
	return pattern.MatchString(strings.ToLower(strings.TrimSpace(words)))
}
