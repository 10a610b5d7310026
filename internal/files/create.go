package files

import (
	"errors"
	"os"
)

// Create writes a small new file. If anything is at path, even a broken link or a file that has just
// appeared, it is left alone and the error is fs.ErrExist. A failed write leaves nothing.
func Create(path string, contents []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}
