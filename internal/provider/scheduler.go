package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// Scheduler describes a part of a broker that keeps each scheduled message as a job, off its queue, until it is due. The
// broker may well have it switched off. The zero value is a broker without one.
type Scheduler struct {
	// Topic takes requests, and Browse is the property of one that asks for a copy of every job.
	Topic  string
	Browse message.Entry
	// DelayProperty schedules a message, and the scheduler adds JobProperty to each that it has kept.
	DelayProperty, JobProperty string
}
