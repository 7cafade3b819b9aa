// Command count prints how many rows the demo's SQLite file has, and how many different orders.
// It saves the demo from needing the sqlite3 client.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "modernc.org/sqlite"
)

func main() {
	db, err := sql.Open("sqlite", os.Args[1]+"?_busy_timeout=10000")
	if err != nil {
		log.Fatal(err)
	}
	var rows, orders int
	if err := db.QueryRow("SELECT count(*), count(DISTINCT id) FROM orders").Scan(&rows, &orders); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows, orders)
}
