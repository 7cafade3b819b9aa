package text

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errBareReturn = errors.New(`the CSV's lines end in a carriage return alone: save it as "CSV UTF-8", or replace each \r with \n`)

// CSV prepares text for Go's CSV library. It follows a byte-order mark, which would become part of the first column's
// name. It refuses the line ends of Excel's "CSV (Macintosh)", with which the whole file would be a header with no rows.
func CSV(source io.Reader) io.Reader {
	return &firstLine{source: transform.NewReader(source, unicode.BOMOverride(transform.Nop))}
}

// firstLine watches how the first line of a CSV ends.
type firstLine struct {
	source                              io.Reader
	quoted, afterReturn, ended, refused bool
}

func (l *firstLine) Read(into []byte) (int, error) {
	if l.refused { // A scanner that goes on after an error must come to an end.
		return 0, io.EOF
	}
	n, err := l.source.Read(into)
	for i := 0; i < n && !l.ended; i++ {
		b := into[i]
		if l.refused = l.afterReturn && b != '\r' && b != '\n'; l.refused {
			return 0, errBareReturn
		}
		l.quoted = l.quoted != (b == '"')
		l.afterReturn, l.ended = b == '\r' && !l.quoted, b == '\n' && !l.quoted
	}
	return n, err
}
