//go:build heavy

package harness

// Heavy reports whether the tests were built with the tag heavy, as `make chaos-heavy` builds them.
const Heavy = true
