package message

import "unsafe"

// Footprint estimates how many bytes of memory the message holds, for one that has no size on the wire yet.
func (m *Message) Footprint() int64 {
	return int64(unsafe.Sizeof(*m)) + int64(len(m.Body.Data)) + footprint(m.Body.Value) + m.Properties.footprint() + m.Annotations.footprint()
}

func (m Map) footprint() (total int64) {
	for _, e := range m {
		total += footprint(e.Key) + footprint(e.Value)
	}
	return total
}

func footprint(v Value) int64 {
	total := int64(unsafe.Sizeof(v))
	switch v := v.(type) {
	case string:
		total += int64(len(v))
	case Symbol:
		total += int64(len(v))
	case []byte:
		total += int64(len(v))
	case Opaque:
		total += int64(len(v))
	case Map:
		total += v.footprint()
	case List:
		for _, item := range v {
			total += footprint(item)
		}
	}
	return total
}
