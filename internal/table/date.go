package table

import (
	"bytes"
	"strings"
	"time"
)

// A date is a parsed date or timestamp. With no offset, it is taken as UTC.
type date struct {
	year, month, day int
	clock            time.Duration // since midnight UTC
	yearLast         bool          // month and day were both numbers, and may be the other way round
	dotted           bool
}

func (d date) swapped() date {
	d.month, d.day = d.day, d.month
	return d
}

func (d date) time() (time.Time, bool) {
	t := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	return t.Add(d.clock), d.month >= 1 && d.month <= 12 && (d.day >= 1 && d.day <= 28 || t.Day() == d.day && d.day <= 31)
}

func seconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

// LooksLikeTime reports whether the cells are dates or timestamps. Empty cells are passed over.
func LooksLikeTime(cells []string) bool {
	found := false
	for _, cell := range cells {
		if cell = strings.TrimSpace(cell); cell != "" {
			if found = isDate([]byte(cell)); !found {
				break
			}
		}
	}
	return found
}

func isDate(cell []byte) bool {
	d, ok := parseDate(cell)
	_, valid := d.time()
	_, validSwapped := d.swapped().time()
	return ok && (valid || d.yearLast && validSwapped)
}

// parseDate reads the common spellings of a date, a time of day, or both. Where the day and the
// month cannot be told apart, it puts the day first.
func parseDate(cell []byte) (d date, ok bool) {
	colon := bytes.IndexByte(cell, ':')
	if colon < 0 {
		return parseDay(cell)
	}
	start := colon
	for start > 0 && isDigit(cell[start-1]) {
		start--
	}
	d, ok = date{year: 1970, month: 1, day: 1}, true
	if start > 0 {
		d, ok = parseDay(bytes.TrimSuffix(cell[:start], []byte("T")))
	}
	clock, isClock := parseClock(cell[start:])
	d.clock = clock
	return d, ok && isClock
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// A scanner is the unread end of a cell.
type scanner []byte

func (s *scanner) while(is func(byte) bool) []byte {
	n := 0
	for n < len(*s) && is((*s)[n]) {
		n++
	}
	taken := (*s)[:n]
	*s = (*s)[n:]
	return taken
}

func (s *scanner) number() (value, digits int) {
	for digits < min(len(*s), 9) && isDigit((*s)[digits]) {
		value = 10*value + int((*s)[digits]-'0')
		digits++
	}
	*s = (*s)[digits:]
	return value, digits
}

// skip takes word, in any case, if it comes next.
func (s *scanner) skip(word string) bool {
	if len(*s) < len(word) || (*s)[0]|0x20 != word[0]|0x20 || !strings.EqualFold(string((*s)[:len(word)]), word) {
		return false
	}
	*s = (*s)[len(word):]
	return true
}

// parseDay sorts a date's parts by their shape: Y has four digits, n one or two, and M is the name
// of a month.
func parseDay(s scanner) (d date, ok bool) {
	var parts [3]int
	shape := make([]byte, 0, len(parts))
	d.dotted = bytes.IndexByte(s, '.') >= 0
	maybeNumber := d.dotted || bytes.IndexByte(s, ',') >= 0 // 2020.5 is not May
	for len(s) > 0 {
		value, kind := s.dayPart()
		if kind == '?' || kind != 0 && len(shape) == len(parts) {
			return d, false
		}
		if kind != 0 {
			parts[len(shape)], shape = value, append(shape, kind)
		}
	}
	a, b, c := parts[0], parts[1], parts[2]
	if len(shape) == 3 && shape[0] != 'Y' && shape[2] == 'n' { // 69 to 99 are 19xx, as in POSIX
		c, shape[2] = 1969+(c+31)%100, 'Y'
	}
	switch string(shape) {
	case "Ynn", "YMn":
		d.year, d.month, d.day = a, b, c
	case "nnY", "nMY":
		d.year, d.month, d.day, d.yearLast = c, b, a, shape[1] == 'n'
	case "MnY":
		d.year, d.month, d.day = c, a, b
	case "Yn", "YM":
		d.year, d.month, d.day = a, b, 1
		return d, !maybeNumber || shape[1] == 'M'
	case "nY", "MY":
		d.year, d.month, d.day = b, a, 1
		return d, !maybeNumber || shape[0] == 'M'
	case "YQn":
		d.year, d.month, d.day = a, 3*c-2, 1
	case "QnY":
		d.year, d.month, d.day = c, 3*b-2, 1
	default:
		return d, false
	}
	return d, true
}

// dayPart takes one part of a date. Its kind is 0 if it says nothing, and ? if it has no place there.
func (s *scanner) dayPart() (value int, kind byte) {
	switch value, digits := s.number(); {
	case digits == 4:
		return value, 'Y'
	case digits > 2:
		return 0, '?'
	case digits > 0:
		_ = s.skip("st") || s.skip("nd") || s.skip("rd") || s.skip("th")
		return value, 'n'
	}
	if s.skip("-") || s.skip("/") || s.skip(".") || s.skip(" ") || s.skip(",") || s.skip("年") || s.skip("月") || s.skip("日") {
		return 0, 0
	}
	word := s.while(isLetter)
	if len(word) == 1 && word[0]|0x20 == 'q' {
		return 0, 'Q'
	}
	for i := range 12 {
		if abbreviates(word, time.Month(i+1).String()) {
			return i + 1, 'M'
		}
		if abbreviates(word, time.Weekday(i%7).String()) {
			return 0, 0
		}
	}
	return 0, '?'
}

func abbreviates(word []byte, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(string(word), name[:len(word)])
}
