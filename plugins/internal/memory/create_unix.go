//go:build unix && !linux

package memory

import "os"

func create() (*os.File, error) {
	file, err := os.CreateTemp("", "hmmrun")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
