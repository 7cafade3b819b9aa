package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Findings are what Check learns.
type Findings struct {
	// Version is a guess from the requests that the cluster knows, such as "v4.1".
	Version string
	// Missing has the topics that do not exist.
	Missing []string
	// Partitions has the number of partitions of each topic that does.
	Partitions map[string]int
	// CannotMend is set if the cluster may skip a commit marker, and the user may not write one.
	CannotMend bool
}

// Check connects and looks at the topics, and at the topic of claims unless that is nil. It changes nothing.
func Check(ctx context.Context, cluster Cluster, topics []string, claims *Claims) (found Findings, err error) {
	cl, err := cluster.newClient()
	if err != nil {
		return found, err
	}
	defer cl.close()
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	versions, err := versionsOf(ctx, cl)
	if err != nil {
		return found, cl.explain(err, "")
	}
	found.Version = kversion.FromApiVersionsResponse(versions).VersionGuess()
	note := func(topic string, err error) error {
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			found.Missing = append(found.Missing, topic)
			return nil
		}
		return err
	}
	mustRead := false
	if claims != nil {
		if mustRead, err = cl.maySkipMarkers(ctx); err != nil {
			return found, err
		}
		found.CannotMend = mustRead && !cl.mayCommitOpenings(ctx)
	}
	found.Partitions = map[string]int{}
	for _, topic := range topics {
		described, err := cl.describe(ctx, false, topic)
		if err == nil {
			found.Partitions[topic] = len(described.Topics[0].Partitions)
		}
		if err == nil && mustRead {
			err = checkRead(described.Topics[0])
		}
		if err == nil && claims != nil && topic != DirectoryTopic {
			if _, err = cl.vet(ctx, topic, claims.Topic); errors.Is(err, kerr.UnknownTopicOrPartition) {
				err = nil // The settings could be seen only through the topic of claims, which is yet to be created.
			}
		}
		if note(topic, err) != nil {
			return found, err
		}
	}
	if claims != nil {
		err = note(claims.Topic, claims.verify(ctx, cl))
	}
	return found, err
}
