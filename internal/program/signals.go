package program

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// holdEarlySignal keeps a stop from killing the process just as it starts. Benthos listens for signals only
// once its streams are running, and by then an input may hold messages. So we catch the first signal, and
// raise it again a second later. A Benthos that has heard the first ignores the second, and one that
// is still not listening dies of it, as it would have of the first. A second signal does cut a
// shutdown_delay short, so only the first few seconds are covered.
func holdEarlySignal() {
	early := make(chan os.Signal, 1)
	signal.Notify(early, os.Interrupt, syscall.SIGTERM)
	go func() {
		var caught os.Signal
		select {
		case caught = <-early:
			time.Sleep(time.Second)
		case <-time.After(3 * time.Second):
		}
		signal.Stop(early)
		if self, err := os.FindProcess(os.Getpid()); err == nil && caught != nil {
			_ = self.Signal(caught) // Windows cannot, and there the user repeats it.
		}
	}()
}
