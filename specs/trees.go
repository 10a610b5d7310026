package specs

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// fromTree gives a tree one of the types that Attribute.Value lists.
func fromTree(tree any) (any, error) {
	switch tree := tree.(type) {
	case float64:
		return Array{Values: []float64{tree}}, nil
	case []any:
		if len(tree) == 0 || slices.ContainsFunc(tree, isWord) {
			return toTexts(tree)
		}
		return toArray(tree)
	case map[string]any:
		entries := make(map[string][]string, len(tree))
		for key, element := range tree {
			list, ok := element.([]any)
			if !ok {
				list = []any{element}
			}
			var err error
			if entries[key], err = toTexts(list); err != nil {
				return nil, errors.New("each entry of a map must be a list of names")
			}
		}
		return entries, nil
	}
	return tree, nil
}

func isWord(tree any) bool {
	switch tree.(type) {
	case string, bool:
		return true
	}
	return false
}

func scalarText(tree any) (string, bool) {
	switch tree := tree.(type) {
	case float64:
		return strconv.FormatFloat(tree, 'f', -1, 64), true
	case bool:
		return strconv.FormatBool(tree), true
	}
	return as[string](tree)
}

func toTexts(list []any) ([]string, error) {
	texts := make([]string, len(list))
	for i, element := range list {
		var ok bool
		if texts[i], ok = scalarText(element); !ok {
			return nil, fmt.Errorf("element [%d] must be text, like the others", i)
		}
	}
	return texts, nil
}

// toArray takes the shape from the first element at each depth, and holds the others to it.
func toArray(list []any) (Array, error) {
	var array Array
	for first, ok := list, true; ok; first, ok = first[0].([]any) {
		if len(first) == 0 {
			return array, errors.New("a row is empty")
		}
		array.Shape = append(array.Shape, len(first))
	}
	if where, err := array.fill(list, array.Shape); err != nil {
		return array, fmt.Errorf("element %s %w", where, err)
	}
	return array, nil
}

func (a *Array) fill(tree any, shape []int) (where string, err error) {
	if len(shape) == 0 {
		x, ok := tree.(float64)
		if !ok {
			return "", errors.New("must be a number")
		}
		a.Values = append(a.Values, x)
		return "", nil
	}
	list, ok := tree.([]any)
	if !ok || len(list) != shape[0] {
		return "", fmt.Errorf("must be a list of length %d, like the first", shape[0])
	}
	for i, element := range list {
		if where, err := a.fill(element, shape[1:]); err != nil {
			return fmt.Sprintf("[%d]%s", i, where), err
		}
	}
	return "", nil
}

func isFinite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }
