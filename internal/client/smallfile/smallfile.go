// Package smallfile reads the files of a login, such as a password, a key store or a keytab.
package smallfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
)

const maxSize = 4 << 20

// Read gives the whole of a file, unless that is too large. Its errors leave out the path.
func Read[File io.ReadCloser](open func(path string) (File, error), path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(content) > maxSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxSize>>20)
	}
	return content, WithoutPath(err)
}

// WithoutPath leaves the path out of an error: it is an easy slip to put a secret where its file's path belongs.
func WithoutPath(err error) error {
	if about, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read the file: %w", about.Err)
	}
	return err
}
