package specs

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	repeat := strings.Repeat
	// doubled applies a step, which uses a twice, to its own result forty times.
	doubled := func(seed, step string) string {
		for range 20 {
			seed = "[for a in " + seed + " : " + strings.ReplaceAll(step, "a", step) + "]"
		}
		return seed
	}
	loop := func(body string) string {
		return withValue("[for i in range(2000) : [for j in range(2000) : " + body + "]]")
	}
	variants := func(n int, body string) string {
		return strings.Replace(body, "{", fmt.Sprintf("{\nfor_each = range(%d)", n), 1)
	}
	for name, c := range map[string]struct{ source, want string }{
		"size":            {repeat(" ", MaxFileSize+1), "4 MiB"},
		"tokens":          {repeat("[", MaxTokens+1), "punctuation"},
		"brackets":        {withValue(repeat("[", 200_000) + repeat("]", 200_000)), "Nesting too deep"},
		"templates":       {withValue(repeat(`"${`, 1000) + "1" + repeat(`}"`, 1000)), "Nesting too deep"},
		"unclosed blocks": {repeat("a {\nb = }\n", MaxBlocks+1), "Too many blocks"},
		"unary":           {withValue(repeat("-", 1000) + "1"), "Expression too long"},
		"binary":          {withValue("(" + repeat("1 +\n", 1000) + "1)"), "Expression too long"},
		"conditional":     {withValue(repeat("true ? 1 : ", 1000) + "1"), "Expression too long"},
		"index":           {withValue("a" + repeat("[a]", 1000)), "Expression too long"},
		"directives":      {withValue(`"` + repeat("%{if true}", 1000) + `"`), "Expression too long"},
		"digits":          {withValue(repeat("1", 1000)), "Word too long"},
		"exponent":        {withValue(`"x${1e9999999}"`), "out of range"},
		"overflow":        {withValue("[1e400]"), "out of range"},
		"squares":         {withValue(doubled("[10]", "(a * a)")), "out of range"},
		"quoted number":   {withValue(`"1e600000000" + 1`), "must be a number"},
		"quoted index":    {withValue(`[1]["1e600000000"]`), "Invalid index"},
		"range":           {withValue("range(1e9)"), "limit"},
		"loops":           {loop("i + j"), "Too much"},
		"printing":        {loop(`"x${1e-300}"`), "Too much"},
		"comparing":       {loop(`1e-300 == 2e-300`), "Too much"},
		"shared lists":    {withValue(doubled("[1]", "[a, a]")), "Too much"},
		"long text":       {withValue(doubled(`["xy"]`, `"${a}${a}"`)), "Too much"},
		"variants":        {variants(MaxVariants+1, withValue("1")), "Too many models"},
		"variant values":  {variants(MaxVariants, withValue("["+repeat("1,", 30_000)+"]")), "Too many values"},
		"variant work":    {variants(MaxVariants, withValue("range(5000 + each.value)")), "Too much"},
		"many errors":     {repeat("a {}\n", 1000), "more errors"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse([]byte(c.source), "spec.hcl", nil)
			refused(t, err, c.want)
		})
	}
}

func TestLargeButReal(t *testing.T) {
	for expression, want := range map[string]int{
		"[for i in range(100) : [for j in range(100) : i == j ? 0.9 : 0.1 / 99]]": 10_000,
		`[for i in range(10000) : "s${i}"]`:                                       10_000,
	} {
		value, err := valueOf(withValue(expression), nil)
		must(t, err)
		equal(t, size(value), want)
	}
}

func BenchmarkInlineTable(b *testing.B) {
	values := make([]float64, MaxInlineValues)
	for i := range values {
		values[i] = rand.NormFloat64()
	}
	source := withValue(nest(values, []int{100, 100}))
	for b.Loop() {
		_, err := valueOf(source, nil)
		must(b, err)
	}
}
