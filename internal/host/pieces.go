package host

// Piece is a stretch of an interpolated field, as it was written.
type Piece struct {
	Text string
	// Plain is set for text that stands for itself, as opposed to an interpolation or the escaped form of one.
	Plain bool
}

// Pieces cuts an interpolated field, which must parse, before and after each interpolation.
func Pieces(field string) (pieces []Piece) {
	for {
		start := interpolationStart.FindStringIndex(field)
		if start == nil {
			return append(pieces, Piece{field, true})
		}
		end := start[1]
		if end-start[0] == len("${!") {
			_, length := guardQuery(field[end:])
			end = min(end+length+len("}"), len(field))
		}
		pieces, field = append(pieces, Piece{field[:start[0]], true}, Piece{field[start[0]:end], false}), field[end:]
	}
}
