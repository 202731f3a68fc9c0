mod debian/shmrl.ini
