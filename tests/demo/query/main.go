// Command query runs statements on an SQLite file, and prints the number that they select, if any.
// It saves the demo from needing the sqlite3 client.
package main

import (
	"database/sql"
	"errors"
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
	var number int
	if err := db.QueryRow(os.Args[2]).Scan(&number); err == nil {
		fmt.Println(number)
	} else if !errors.Is(err, sql.ErrNoRows) {
		log.Fatal(err)
	}
}
