package bench

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var protocol = flag.String("protocol", string(harness.OwnCore), "how BenchmarkOrders and BenchmarkFeatures reach Artemis")

const (
	totalMapping = `root = [ this.id, this.customer, this.lines.map_each(line -> line.quantity * line.price).sum() ]`
	// xmlPipeline is that of config/xml_orders.yaml.
	xmlPipeline = `
pipeline:
  processors:
    - mapping: |
        let order = content().parse_xml().order
        root.id = $order.get("-id").not_null()
        root.customer = $order.customer
        root.items = [ $order.item | [] ].flatten().map_each(item -> {
          "sku": item.sku,
          "quantity": item.quantity.number()
        })`
)

// BenchmarkOrders measures work that looks into each message. Ours is exactly once. The Java loops have the broker's
// own client, Jackson, Woodstox and batched JDBC, and commit 500 or 2,000 messages at a time. Every result of every run is checked.
func BenchmarkOrders(b *testing.B) {
	tg := harness.Shared(b, harness.Artemis).Over(harness.Protocol(*protocol))
	var r ratios
	b.Run("json", func(b *testing.B) { compareTotals(b, tg, &r) })
	b.Run("xml", func(b *testing.B) { compareConversions(b, tg, &r) })
	b.Run("upsert", func(b *testing.B) { compareUpserts(b, tg, &r) })
	r.print()
}

func compareTotals(b *testing.B, tg harness.Target, r *ratios) {
	jvm, db := startPeer(b, tg.Broker, harness.Core, roomyHeap), harness.NewDatabase(b, harness.Postgres)
	intoTable := func(c *contender) *contender {
		c.work, c.store, c.fill = consuming, orderTable(db, ""), jvm.filling(order.json)
		c.check = func(j job) { requireSame(b, c, each(ordersFor(j), order.row), storedOrders(db, j)) }
		return c
	}
	us, loop := bestOfEach(b, "Orders in JSON, totalled into PostgreSQL", func(n, batch int) (us, loop *contender) {
		us = ours(b, product+", "+counted(n, "connection"), consuming, tg.Broker, func(j job) string {
			return jmsInput(tg.URL(), j, connections(n)) + totalsOutput(db, "table: "+j.target()+", columns: [ id, customer, total ]")
		})
		loop = &contender{name: loopName(n, batch), broker: tg.Broker, start: func(j job) (int, func()) {
			jvm.ask("json", j.in, j.target(), batch, n, jdbcURL(db))
			return jvm.pid, func() { jvm.ask("stop") }
		}}
		return intoTable(us), intoTable(loop)
	})
	r.add("json_to_sql_vs_java_loop", us, loop, rate)
}

func compareConversions(b *testing.B, tg harness.Target, r *ratios) {
	jvm := startPeer(b, tg.Broker, harness.Core, roomyHeap)
	converting := func(c *contender) *contender {
		c.fill = jvm.filling(order.xml)
		c.check = func(j job) { requireSame(b, c, each(ordersFor(j), order.converted), jvm.empty(j.out, j.count)) }
		return c
	}
	us, loop := bestOfEach(b, "Orders in XML, to a queue as JSON", func(n, batch int) (us, loop *contender) {
		us = ours(b, product+", "+counted(n, "connection"), relaying, tg.Broker, func(j job) string {
			return joinedRelay(tg.URL(), connections(n))(j) + xmlPipeline
		})
		return converting(us), converting(jvm.relay(loopName(n, batch), "xml", batch, n))
	})
	r.add("xml_to_queue_vs_java_loop", us, loop, rate)
}

// compareUpserts keeps each customer's latest order.
func compareUpserts(b *testing.B, tg harness.Target, r *ratios) {
	jvm := startPeer(b, tg.Broker, harness.Core, roomyHeap)
	upserting := func(title, kind, rest string) *contender {
		db := harness.NewDatabase(b, kind)
		c := ours(b, title, consuming, tg.Broker, func(j job) string {
			return jmsInput(tg.URL(), j, "") + totalsOutput(db, fmt.Sprintf("query: 'INSERT INTO %s (id, customer, total) VALUES %s'", j.target(), rest))
		})
		c.store, c.fill = orderTable(db, "PRIMARY KEY"), jvm.filling(order.json)
		c.check = func(j job) {
			latest := map[string]string{}
			for _, o := range ordersFor(j) {
				latest[o.customer] = o.row()
			}
			requireSame(b, c, slices.Collect(maps.Values(latest)), storedOrders(db, j))
		}
		return c
	}
	postgres := upserting("PostgreSQL", harness.Postgres, "($1, $2, $3) ON CONFLICT (customer) DO UPDATE SET id = excluded.id, total = excluded.total")
	mariaDB := upserting("MariaDB", harness.MariaDB, "(?, ?, ?) ON DUPLICATE KEY UPDATE id = VALUES(id), total = VALUES(total)")
	postgres.warmUp(b, *warmth)
	mariaDB.count = postgres.count
	interleave(b, mariaDB, postgres)
	table("Orders in JSON, as upserts", []*contender{mariaDB, postgres}, rateColumn, cpuColumn, memoryColumn)
	r.add("mysql_upsert_vs_postgres", mariaDB, postgres, rate)
}

// bestOfEach measures each side with 1, 2 and 4 connections, on the same backlog, and gives the fastest of each.
func bestOfEach(b *testing.B, title string, with func(connections, batch int) (us, loop *contender)) (us, loop *contender) {
	var own, loops []*contender
	for n := 1; n <= *widest; n *= 2 {
		us, loop := with(n, epochSize)
		_, longer := with(n, 4*epochSize)
		own, loops = append(own, us), append(loops, loop, longer)
	}
	all := slices.Concat(own, loops)
	reached := (loops[0].warmUp(b, 2**warmth).rate + own[0].warmUp(b, 0).rate) / 2
	for _, c := range all {
		c.sizeFor(reached)
	}
	interleave(b, all...)
	table(title, all, rateColumn, cpuColumn, memoryColumn)
	return fastest(own), fastest(loops)
}

func loopName(sessions, batch int) string {
	return fmt.Sprintf("Java loop, %s, commits of %d", counted(sessions, "session"), batch)
}

func totalsOutput(db *harness.Database, fields string) string {
	return fmt.Sprintf("output: { sql_output: { driver: %s, dsn: %q, %s, args_mapping: %q, %s } }", db.Driver(), db.DSN(), fields, totalMapping, withJoin)
}

func orderTable(db *harness.Database, customerKey string) *store {
	return &store{
		create: func(j job) {
			db.Query(fmt.Sprintf("CREATE TABLE %s (id bigint NOT NULL, customer varchar(40) %s, total decimal(12, 2))", j.target(), customerKey))
			if db.Kind == harness.Postgres {
				db.Query("CHECKPOINT") // It keeps one run from paying for the writes of the last.
			}
		},
		drop: func(j job) { db.Query("DROP TABLE IF EXISTS jms_inbox, " + j.target()) },
	}
}

func storedOrders(db *harness.Database, j job) []string {
	return db.Query("SELECT id, customer, total FROM " + j.target())
}

// requireSame takes the results in any order, and shows only the first that differs.
func requireSame(b *testing.B, c *contender, want, got []string) {
	require.Equal(b, len(want), len(got), "%s: results", c.name)
	slices.Sort(want)
	slices.Sort(got)
	for i := range want {
		require.Equal(b, want[i], got[i], c.name)
	}
}

// filling has the peer's client write each job's orders.
func (p *peer) filling(spell func(order) string) func(job) {
	file := filepath.Join(p.b.TempDir(), "orders")
	return func(j job) {
		require.NoError(p.b, os.WriteFile(file, []byte(strings.Join(each(ordersFor(j), spell), "\n")), 0o600))
		p.ask("fill", j.in, file)
	}
}

// empty has the peer's client receive the texts of a queue.
func (p *peer) empty(queue string, count int) []string {
	file := filepath.Join(p.b.TempDir(), "texts")
	defer os.Remove(file)
	p.ask("empty", queue, file, count)
	texts, err := os.ReadFile(file)
	require.NoError(p.b, err)
	return strings.Split(strings.TrimSuffix(string(texts), "\n"), "\n")
}
