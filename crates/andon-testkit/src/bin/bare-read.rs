//! Opens a SQLite store and reads one row: the least that a command could do. The benchmark times it.

fn main() -> rusqlite::Result<()> {
    let store = rusqlite::Connection::open(std::env::args_os().nth(1).unwrap_or_default())?;
    println!("{}", store.query_row("SELECT id FROM cards WHERE seq = 1", [], |row| row.get::<_, String>(0))?);
    Ok(())
}
