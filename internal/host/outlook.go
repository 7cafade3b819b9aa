package host

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// failuresAt gives a processor the Failures that speak of it, and its path in those. They are nil if there are none.
func (a *assembly) failuresAt(mgr manager) (at string, failures func() *shape.Failures) {
	path := mgr.Path()
	at = strings.Join(path, ".")
	if o := a.judge.outputs.within(mgr); o != nil {
		return at, func() *shape.Failures { return o.failures }
	}
	if label, ok := a.inputResources.Load(scopeOf(mgr)); ok {
		at = strings.Join(slices.Insert(slices.Clone(path), 1, label.(string)), ".")
		return at, a.failuresOfReaders(at)
	}
	id, _ := streamOf(mgr)
	if own, ok := a.failures.Load(id); ok && len(path) > 0 && slices.Contains([]string{"input", "buffer", "pipeline"}, path[0]) {
		return at, own.(*atomic.Pointer[shape.Failures]).Load
	}
	return at, nil
}

// withinInput lets the processors of an input resource learn its label, which their paths lack. The caller calls end when
// the constructor has returned.
func (a *assembly) withinInput(mgr manager) (end func()) {
	scope := openScope(mgr)
	a.inputResources.Store(scope, a.posted.label(mgr.Label()))
	return func() { a.inputResources.Delete(scope) }
}

// failuresOfReaders is for a processor of an input resource, which outlives the streams that read it. A failure is final
// only if it is so in all of those. While there are none, as during a stop, the last answer holds.
func (a *assembly) failuresOfReaders(at string) func() *shape.Failures {
	var last atomic.Pointer[shape.Failures]
	last.Store(new(shape.Failures))
	return func() *shape.Failures {
		all, read := shape.Failures{}, false
		agreed := shape.Step{Final: true, FinalWithin: true}
		for _, each := range a.failures.Range {
			if failures := each.(*atomic.Pointer[shape.Failures]).Load(); failures != nil {
				if step, reads := failures.Steps[at]; reads {
					agreed = shape.Step{Final: agreed.Final && step.Final, FinalWithin: agreed.FinalWithin && step.FinalWithin}
					all.BranchesRead, read = all.BranchesRead || failures.BranchesRead, true
				}
			}
		}
		if all.Steps = map[string]shape.Step{at: agreed}; read {
			last.Store(&all)
		}
		return last.Load()
	}
}
