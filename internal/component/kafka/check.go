package kafka

import (
	"context"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

func checkOutput(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	s := readOutput(r)
	report := inspect.StoreReport{Target: s.Topic, Guarantee: s.guarantee()}
	topics := []string{s.Topic}
	if s.Topic == "" {
		report.Target, topics = inspect.PerMessage, nil
	}
	if r.Err != nil {
		return report, r.Err
	}
	if s.claims != nil && !s.namesClaims {
		topics = append(topics, kafka.DirectoryTopic)
	}
	found, err := kafka.Check(ctx, s.Cluster, topics, s.claims)
	report.Server = serverOf(found)
	if err != nil {
		return report, err
	}
	if err := s.CheckPartition(found); err != nil {
		return report, err
	}
	for _, topic := range found.Missing {
		switch {
		case topic == kafka.DirectoryTopic:
			report.Notes = append(report.Notes, fmt.Sprintf("The topic %q, which says where each pipeline's claims are, will be created", topic))
		case topic != s.Topic:
			report.Notes = append(report.Notes, fmt.Sprintf("The topic for claims, %q, will be created", topic))
		case s.CreateTopics:
			report.Notes = append(report.Notes, fmt.Sprintf("The topic %q does not exist, so the cluster must create topics on demand", topic))
		default:
			return report, kafka.MissingTopic(topic)
		}
	}
	if found.CannotMend {
		report.Notes = append(report.Notes, "If a partition has no leader as a transaction commits, its readers and the messages "+
			"will wait until this user has Alter on the cluster: see docs/kafka.md#when-a-partition-loses-its-leader")
	}
	return report, nil
}

func checkInput(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	config := readInput(r)
	report := inspect.StoreReport{Target: strings.Join(config.Topics, ", "), Guarantee: "at least once"}
	if r.Err != nil {
		return report, r.Err
	}
	found, err := config.Check(ctx)
	report.Server = serverOf(found)
	return report, err
}

func serverOf(found kafka.Findings) string {
	if found.Version == "" {
		return ""
	}
	return "Kafka " + found.Version
}
