package table

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// goLayout turns a strptime format, as Python and R write it, into a layout for time.Parse.
func goLayout(format string) (string, error) {
	layout := strings.NewReplacer(
		"%Y%m%d", "20060102", "%d%m%Y", "02012006", "%m%d%Y", "01022006", "%F", "2006-1-2", "%T", "15:4:5",
		"%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%e", "2", "%j", "002", "%b", "Jan", "%B", "January",
		"%a", "Mon", "%A", "Monday", "%H", "15", "%I", "3", "%M", "4", "%S", "5", "%OS", "5", "%p", "PM",
		".%f", "", ",%f", "", "%z", "Z0700", // time.Parse takes a fraction after any seconds
	).Replace(format)
	if layout == format && format != "" || strings.Contains(layout, "%") {
		return "", fmt.Errorf(`time_format %s is not understood; write it with %%Y %%y %%m %%d %%j %%b %%B %%a %%A %%H %%I %%M %%S .%%f %%p %%z, as in "%%d/%%m/%%Y %%H:%%M"`, show(format))
	}
	return layout, nil
}

// parseLayout reads a cell by a layout from goLayout, whose offset may or may not have a colon.
func parseLayout(cell []byte, layout string) (time.Time, bool) {
	t, err := time.ParseInLocation(layout, string(cell), time.UTC)
	if err != nil && strings.Contains(layout, "Z0700") {
		t, err = time.ParseInLocation(strings.Replace(layout, "Z0700", "Z07:00", 1), string(cell), time.UTC)
	}
	return t, err == nil
}

// formatLike returns the time_format of a date that starts with the two given parts.
func formatLike(text, first, second string) string {
	parts := []string{first, second, "%Y", "%H", "%M", "%S", "%f"}
	if strings.HasSuffix(strings.ToLower(text), "m") {
		parts[3] = "%I"
	}
	return regexp.MustCompile(`(?i)[ap]m|[+-]\d\d:?\d\d$|\d+`).ReplaceAllStringFunc(text, func(part string) string {
		switch {
		case isLetter(part[0]):
			return "%p"
		case len(parts) == 0 || !isDigit(part[0]) && len(parts) < 4:
			return "%z"
		}
		code := parts[0]
		if parts = parts[1:]; code == "%Y" && len(part) <= 2 {
			code = "%y"
		}
		return strings.TrimRight(part, "0123456789") + code
	})
}
