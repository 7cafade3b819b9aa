package connection

import (
	"errors"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Ready joins the errors of every watched component of a service that has lost its connection.
func Ready(res *service.Resources) error {
	var lost []error
	for _, w := range watches(res).Range {
		lost = append(lost, w.(func() error)())
	}
	return errors.Join(lost...)
}

type watchesKey struct{}

func watches(res *service.Resources) *sync.Map {
	all, _ := res.GetOrSetGeneric(watchesKey{}, new(sync.Map))
	return all.(*sync.Map)
}

// Watch has Ready ask a component why it has lost its connection, until unwatch is called.
func Watch(res *service.Resources, component string, lost func() error) (unwatch func()) {
	if label := res.Label(); label != "" {
		component += " " + label
	}
	all, key := watches(res), &component
	all.Store(key, func() error {
		if err := lost(); err != nil {
			return fmt.Errorf("%s: %w", component, err)
		}
		return nil
	})
	return func() { all.Delete(key) }
}
