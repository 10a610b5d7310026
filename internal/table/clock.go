package table

import "time"

// parseClock reads a time of day such as 9:30, 09:30:15.25+01:00 or 9:30 PM.
func parseClock(s scanner) (time.Duration, bool) {
	hour, digits := s.number()
	s.skip(":")
	minute, minuteDigits := s.number()
	ok := digits >= 1 && digits <= 2 && minuteDigits == 2 && minute < 60
	clock := time.Duration(minute) * time.Minute
	if s.skip(":") {
		second, digits := s.number()
		ok = ok && digits == 2 && second <= 60
		if clock += time.Duration(second) * time.Second; s.skip(".") || s.skip(",") {
			fraction, digits := s.number()
			clock += time.Duration(float64(fraction) * powers[9-digits])
		}
	}
	_ = s.skip(" ") || s.skip("\u202f")
	if afternoon := s.skip("pm"); afternoon || s.skip("am") {
		ok = ok && hour <= 12
		if hour %= 12; afternoon {
			hour += 12
		}
		s.skip(" ")
	}
	offset, isOffset := parseOffset(s)
	return clock + time.Duration(hour)*time.Hour - offset, ok && isOffset && (hour < 24 || hour == 24 && clock == 0)
}

func parseOffset(s scanner) (time.Duration, bool) {
	_ = s.skip("z") || s.skip("utc") || s.skip("gmt")
	west := s.skip("-")
	if !west && !s.skip("+") {
		return 0, len(s) == 0
	}
	hours, digits := s.number()
	minutes := 0
	if digits == 4 {
		hours, minutes = hours/100, hours%100
	} else if s.skip(":") {
		minutes, _ = s.number()
	}
	offset := time.Duration(60*hours+minutes) * time.Minute
	if west {
		offset = -offset
	}
	return offset, len(s) == 0 && digits > 0 && hours < 24 && minutes < 60
}
