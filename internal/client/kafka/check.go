package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Findings are what Check learns.
type Findings struct {
	Survey
	// Missing has the topics that do not exist.
	Missing []string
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
	if found.Survey, err = cl.survey(ctx); err != nil {
		return found, err
	}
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
	}
	for _, topic := range topics {
		described, err := cl.describe(ctx, false, topic)
		if err == nil && mustRead {
			err = checkRead(described.Topics[0])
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

func surveyOf(response *kmsg.ApiVersionsResponse) Survey {
	return Survey{
		Version: kversion.FromApiVersionsResponse(response).VersionGuess(),
		Before4: !slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
			return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
		}),
	}
}
