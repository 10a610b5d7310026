package compare

import (
	"path/filepath"
	"strings"
)

// TellApart renames the models whose names clash between specs: "hmm[2]" of a.hcl becomes
// "a.hmm[2]", and so do the other variants of its block.
func TellApart(candidates []*Candidate) {
	seen, clashes := map[string]bool{}, map[string]bool{}
	stems := map[string]map[string]bool{} // the specs that have each stem
	for _, c := range candidates {
		label, _ := variant(c.Name)
		clashes[label], seen[c.Name] = clashes[label] || seen[c.Name], true
		if stems[stem(c.Spec)] == nil {
			stems[stem(c.Spec)] = map[string]bool{}
		}
		stems[stem(c.Spec)][c.Spec] = true
	}
	for _, c := range candidates {
		if label, _ := variant(c.Name); !clashes[label] {
			continue
		}
		prefix := stem(c.Spec)
		if len(stems[prefix]) > 1 {
			prefix = strings.TrimSuffix(filepath.ToSlash(c.Spec), ".hcl")
		}
		for c.Name = prefix + "." + c.Name; seen[c.Name]; {
			c.Name = "_" + c.Name
		}
		if seen[c.Name] = true; c.Model != nil {
			c.Model.Declared.Name, c.Model.Graph.Name = c.Name, c.Name
		}
	}
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), ".hcl") }
