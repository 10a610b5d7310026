//go:build !linux

package capacity

import "errors"

func fromResourceLimits() (uint64, error) { return 0, errors.ErrUnsupported }
