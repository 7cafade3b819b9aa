package message

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// ccsid gives IBM's number for a charset that is named like 500, ibm500, ibm-037 or cp1047, and otherwise 0.
func ccsid(name string) int {
	for _, prefix := range [...]string{"ibm", "cp", "csibm", "ccsid", ""} {
		if number, ok := strings.CutPrefix(name, prefix); ok {
			id, _ := strconv.Atoi(strings.TrimPrefix(number, "-")) // Any other name gives 0.
			return id
		}
	}
	return 0
}

// ccsidNames has the CCSIDs that queue managers commonly use, other than those of EBCDIC.
var ccsidNames = map[int]string{
	367: "us-ascii", 437: "ibm437", 850: "ibm850", 852: "ibm852", 858: "ibm00858", 866: "ibm866",
	813: "iso-8859-7", 819: "iso-8859-1", 912: "iso-8859-2", 915: "iso-8859-5", 916: "iso-8859-8",
	920: "iso-8859-9", 923: "iso-8859-15", 1089: "iso-8859-6",
	943: "shift_jis", 954: "euc-jp", 950: "big5", 970: "euc-kr", 1363: "euc-kr", 1386: "gbk", 5488: "gb18030",
	1200: "utf-16", 13488: "utf-16", 17584: "utf-16", 1201: "utf-16be", 1202: "utf-16le", 1208: "utf-8", 1232: "utf-32",
	1250: "windows-1250", 1251: "windows-1251", 1252: "windows-1252", 1253: "windows-1253", 1254: "windows-1254",
	1255: "windows-1255", 1256: "windows-1256", 1257: "windows-1257", 1258: "windows-1258",
	5346: "windows-1250", 5347: "windows-1251", 5348: "windows-1252",
}

// nationalPage is an EBCDIC code page that x/text lacks. It has the characters of 037, some of them in other places.
type nationalPage struct {
	ccsid int
	// euro is the CCSID of the same page with € in place of ¤.
	euro int
	// places holds the bytes that differ from 037, and characters what each of them stands for.
	places, characters string
}

var nationalPages = [...]nationalPage{
	{37, 1140, "", ""},
	{273, 1141, "\x43\x4A\x4F\x59\x5A\x5F\x63\x6A\x7C\xA1\xB0\xB5\xBA\xBB\xC0\xCC\xD0\xDC\xE0\xEC\xFC", `{Ä!~Ü^[ö§ß¢@¬|ä¦ü}Ö\]`},
	{277, 1142, "\x47\x4A\x4F\x5A\x5B\x5F\x67\x6A\x70\x7B\x7C\x80\x9C\x9E\x9F\xA1\xB0\xBA\xBB\xC0\xD0\xDC", "}#!¤Å^$ø¦ÆØ@{[]ü¢¬|æå~"},
	{278, 1143, "\x43\x47\x4A\x4F\x51\x5A\x5B\x5F\x63\x67\x6A\x71\x79\x7B\x7C\x9F\xA1\xB0\xB5\xBA\xBB\xC0\xCC\xD0\xDC\xE0\xEC", "{}§!`¤Å^#$ö\\éÄÖ]ü¢[¬|ä¦å~É@"},
	{280, 1144, "\x44\x48\x4A\x4F\x51\x54\x58\x5A\x5F\x6A\x79\x7B\x7C\x90\xA1\xB0\xB1\xB5\xBA\xBB\xC0\xCD\xD0\xDD\xE0", "{\\°!]}~é^òù£§[ì¢#@¬|à¦è`ç"},
	{284, 1145, "\x49\x4A\x5A\x69\x6A\x7B\xA1\xB0\xBA\xBB\xBD", "¦[]#ñÑ¨¢^!~"},
	{285, 1146, "\x4A\x5B\xA1\xB0\xB1\xBA\xBC", "$£¯¢[^~"},
	{297, 1147, "\x44\x48\x4A\x4F\x51\x54\x5A\x5F\x6A\x79\x7B\x7C\x90\xA0\xA1\xB0\xB1\xB5\xBA\xBB\xBD\xC0\xD0\xDD\xE0", "@\\°!{}§^ùµ£à[`¨¢#]¬|~éè¦ç"},
	{500, 1148, "\x4A\x4F\x5A\x5F\xB0\xBA\xBB", "[!]^¢¬|"},
	{871, 1149, "\x4A\x4F\x5A\x5F\x79\x7C\x8C\x8E\x9C\x9E\xA1\xAC\xAE\xB0\xBA\xBB\xBE\xC0\xCC\xD0\xE0\xEC", "Þ!ÆÖðÐ`{}]ö@[¢¬|\\þ~æ´^"},
}

// findEBCDIC returns nil for a CCSID that is no EBCDIC page of ours, and otherwise the bytes to give its decoder.
func findEBCDIC(id int, data []byte) (encoding.Encoding, []byte) {
	if id == 1047 {
		return charmap.CodePage1047, data
	}
	for _, page := range nationalPages {
		switch id {
		case page.ccsid:
			return charmap.CodePage037, page.recodeAs037(data)
		case page.euro:
			return charmap.CodePage1140, page.recodeAs037(data)
		}
	}
	return nil, nil
}

func (p nationalPage) recodeAs037(data []byte) []byte {
	characters, out := []rune(p.characters), bytes.Clone(data)
	for i, b := range out {
		if at := strings.IndexByte(p.places, b); at >= 0 {
			out[i], _ = charmap.CodePage037.EncodeRune(characters[at])
		}
	}
	return out
}
