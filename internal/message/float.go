package message

import (
	"math"
	"strconv"
	"strings"
)

// NonFiniteName returns Java's name for a NaN or an infinity, and reports whether f is one.
func NonFiniteName(f float64) (string, bool) {
	switch {
	case math.IsNaN(f):
		return "NaN", true
	case math.IsInf(f, 1):
		return "Infinity", true
	case math.IsInf(f, -1):
		return "-Infinity", true
	}
	return "", false
}

// FormatFloat returns the shortest text that reads back as f at a width of 32 or 64 bits. A whole
// number keeps a ".0", so that no reader takes it for an integer.
func FormatFloat(f float64, bits int) string {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if !strings.ContainsAny(text, ".eIN") { // a fraction, an exponent, Inf or NaN
		text += ".0"
	}
	return text
}
