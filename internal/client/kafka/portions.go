package kafka

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
)

// portions keeps the records that travel together within a topic's max.message.bytes, where that has proved to be less
// than max_message_bytes. Otherwise every full write would be refused, and searched for a bad record that it does not have.
//
// franz-go's own limit on a batch would not do, since it also refuses a record that fits only once it is compressed.
type portions struct {
	limits sync.Map // It has the bytes that a topic allows, by its name.
}

// produce is client.produce in as many steps as the limits need. After an error, failed includes what was not yet tried.
func (p *portions) produce(ctx context.Context, cl *client, config Producing, records []*Record, touched ends) (failed []*Record, err error) {
	for len(records) > 0 && err == nil {
		n := p.next(records)
		failed, err = cl.produce(ctx, records[:n], touched)
		records = records[n:]
	}
	if isTooLarge(err) {
		p.learn(ctx, cl, config, failed[0].Topic)
	}
	return slices.Concat(failed, records), err
}

// next says how many of the records to write now, which is at least one.
func (p *portions) next(records []*Record) int {
	// These allow for the framing, at its largest.
	const ofBatch, ofRecord, ofHeader = 100, 40, 10
	topic, limit, bytes := "", 0, ofBatch
	for i, r := range records {
		if r.Topic != topic {
			known, _ := p.limits.Load(r.Topic)
			topic = r.Topic
			limit, _ = known.(int)
		}
		if limit == 0 {
			continue
		}
		if bytes += ofRecord + ofHeader*len(r.Headers) + r.size(); bytes > limit {
			return max(i, 1)
		}
	}
	return len(records)
}

// learn learns nothing without DescribeConfigs on the topic, which only costs time.
func (p *portions) learn(ctx context.Context, cl *client, config Producing, topic string) {
	settings, _ := cl.settingsOf(ctx, topic)
	if limit, _ := strconv.Atoi(settings.value("max.message.bytes")); limit >= int(config.batchBytes()) {
		p.limits.Delete(topic)
	} else if limit > 0 {
		p.limits.Store(topic, limit)
	}
}

func isTooLarge(err error) bool { return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge) }
