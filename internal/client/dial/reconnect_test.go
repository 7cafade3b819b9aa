package dial

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnOutageIsReportedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, attempts := time.Now(), 0
		attempt := func(context.Context) error {
			time.Sleep(time.Second)
			switch attempts++; {
			case attempts < 150:
				return fmt.Errorf("read tcp 127.0.0.1:%d: connection reset", 9990+attempts)
			case attempts == 150:
				return errors.New("login refused")
			}
			return nil
		}
		var p Reconnector
		var reported []int
		for p.Connect(t.Context(), attempt, ReturnNews) != nil {
			reported = append(reported, int(time.Since(start).Seconds()))
		}
		assert.Equal(t, []int{1, 2, 3, 63, 123, 150}, reported)
	})
}
