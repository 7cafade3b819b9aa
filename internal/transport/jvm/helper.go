package jvm

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

// helperArchive is a zip of the classes that the source under java compiles to, so that a build needs no JDK. A test
// compiles that source and compares them.
//
//go:generate go test -run TestTheEmbeddedHelperIsWhatItsSourceCompilesTo -update
//go:embed helper.zip
var helperArchive []byte

const (
	mainClass = "benthosjms.Main"
	// The helper's classes that use javax.jms are in a package whose name ends the same, so one replacement moves both.
	javaxPackage, jakartaPackage = "javax/jms/", "jakarta/jms/"
)

// helperJar gives the helper for both APIs.
var helperJar = sync.OnceValues(func() ([]byte, error) {
	classes, err := embeddedClasses()
	if err != nil {
		return nil, err
	}
	var jar bytes.Buffer
	w := zip.NewWriter(&jar)
	add := func(name string, class []byte) {
		// Neither call can fail on a buffer, and Close would report it.
		entry, _ := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		_, _ = entry.Write(class)
	}
	for name, class := range classes {
		add(name, class)
		if strings.Contains(name, javaxPackage) {
			add(strings.Replace(name, javaxPackage, jakartaPackage, 1), forJakarta(class))
		}
	}
	err = w.Close()
	return jar.Bytes(), err
})

func embeddedClasses() (map[string][]byte, error) {
	files, err := zip.NewReader(bytes.NewReader(helperArchive), int64(len(helperArchive)))
	if err != nil {
		return nil, err
	}
	return readFiles(files)
}

// readFiles gives the content of every file, by its path.
func readFiles(files fs.FS) (map[string][]byte, error) {
	all := map[string][]byte{}
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path], err = fs.ReadFile(files, path)
		}
		return err
	})
	return all, err
}

// forJakarta renames the JMS API in a class file. Every name is a string in the constant pool, to which the rest of the
// file refers only by number. Section 4.4 of the JVM specification has the format.
func forJakarta(class []byte) []byte {
	const poolStart, utf8, long, double = 10, 1, 5, 6
	sizes := map[byte]int{3: 4, 4: 4, long: 8, double: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 18: 4}

	out, rest := bytes.Clone(class[:poolStart]), class[poolStart:]
	for slots := int(binary.BigEndian.Uint16(class[poolStart-2:])) - 1; slots > 0; slots-- {
		tag := rest[0]
		if tag == utf8 {
			end := 3 + int(binary.BigEndian.Uint16(rest[1:]))
			text := bytes.ReplaceAll(rest[3:end], []byte(javaxPackage), []byte(jakartaPackage))
			out, rest = append(binary.BigEndian.AppendUint16(append(out, tag), uint16(len(text))), text...), rest[end:]
			continue
		}
		size, known := sizes[tag]
		if !known {
			panic(fmt.Sprintf("the embedded helper has a constant of kind %d, which Java 8 lacks", tag))
		}
		out, rest = append(out, rest[:1+size]...), rest[1+size:]
		if tag == long || tag == double {
			slots-- // These take two.
		}
	}
	return append(out, rest...)
}
